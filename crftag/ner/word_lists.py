"""The words that the tokenizer's rules name, whatever the model."""

CLITICS = "s d m re ve ll"
STARTERS = """
    The A An This That These Those There It Its He His She Her They Their We Our You I My But And So Yet If When While
    After Before Although However Meanwhile Then In On At As For By With From Since During What Who Why How Some Many
"""
MINOR_WORDS = """
    a an the and or but nor of to in on at by for from with as into over up vs v
    van von der den de del della di da do dos du la le el al bin ibn ben ter y
"""
"""These stay in lower case in a title or a name."""
HEADINGS = """
    Abstract Introduction Background Overview Summary History Contents Methods Results Discussion Conclusion Conclusions
    Notes References Biography Career Life Education Experience News Business Markets Politics Sport Sports World
    Opinion Analysis Update Outlook Economy Geography Culture Technology Science Health Weather Agenda Minutes
"""
"""Alone on a line, these are not the first half of a wrapped name."""
PREFIXES = "anti pro ex non pre post mid then"
"""These are split from a name that follows them."""
PARTIES = """
    US USA UK EU UN UAE USSR NATO ASEAN Afghanistan Africa Albania Algeria America Angola Arabia Argentina Armenia Asia
    Australia Azerbaijan Bangladesh Belarus Belgium Bolivia Brazil Britain Bulgaria Cambodia Canada Chile China Colombia
    Croatia Cuba Cyprus Denmark Ecuador Egypt England Eritrea Ethiopia Europe Finland France Germany Ghana Greece India
    Indonesia Iran Iraq Ireland Israel Italy Japan Kazakhstan Kenya Korea Kosovo Kuwait Lebanon Libya Malaysia Mexico
    Morocco Myanmar Nepal Netherlands Nigeria Norway Pakistan Palestine Peru Philippines Poland Portugal Qatar Romania
    Russia Rwanda Scotland Serbia Singapore Somalia Spain Sudan Sweden Switzerland Syria Taiwan Tanzania Thailand
    Tunisia Turkey Uganda Ukraine Venezuela Vietnam Wales Yemen Zambia Zimbabwe Gaza
    Amsterdam Beijing Berlin Brussels Cairo Delhi London Madrid Moscow Paris Rome Seoul Shanghai Sydney Tokyo Washington
"""
"""Places and blocs that a hyphen pairs with another name, as in China-Japan, and seldom joins to one."""
