"""Write data/sample.*: made-up news sentences. The test file shares no sentence and no name with the training file."""

import random
from pathlib import Path

TRAINING = {
    "sentences": """
        Mr. PER joined ORG in LOC last year .|ORG said on Monday that it would open an office in LOC .
        PER said the plan was too costly .|The flight from LOC to LOC was late again .
        Shares of ORG rose after the report .|Dr. PER works for ORG .|PER , who lives in LOC , declined to comment .
        It rained all week in LOC .|A spokesman for ORG met PER on Friday .|" We are pleased , " said PER .
        ORG bought ORG for 40 million dollars .|The mayor of LOC thanked Ms. PER .|Prices fell sharply in March .
        Last week PER flew to LOC .|Workers at ORG went on strike in June .|PER told reporters that talks had ended .
        The board of ORG named PER as its chief .|Nobody expected the vote to pass on Tuesday .
        In April , ORG moved from LOC to LOC .|According to PER , sales will grow .|She was born near LOC in 1984 .
        They met PER and PER at the station .|This year ORG hired 300 people .|He left ORG and settled in LOC .
    """,
    "PER": "Anna Berg,Tom Okafor,Maria Silva,Li Wei,John Carter,Priya Nair,Omar Haddad,Eva Novak,Jonas,Keller,"
    "Pablo Ortiz,Yuki Mori,Grace Lund,Ivan Petrov,Moreau,Sara Quinn,David Cole,Nina Rossi,Hassan,Peter Voss",
    "ORG": "Norfield Bank,Altona Group,Brightwell Corp.,Kestrel Inc.,Dunmore Ltd.,Vantor Systems,Oakline Bank,TRX,"
    "Halden Motors,Red Cedar Group,Lumen Corp.,Fairway Inc.,Tessel Systems,Marlow Motors,Corvo Ltd.,KDA,Heron Corp.",
    "LOC": "Paris,Lagos,New York,Oslo,Lima,Tokyo,Kenya,San Diego,Berlin,Cairo,Portugal,Mumbai,New Zealand,Toronto,"
    "Hanoi,San Juan,Madrid,Poland,Seoul,Dublin,Ghana",
}
TEST = {
    "sentences": """
        On Monday PER said that ORG would grow .|Ms. PER lives in LOC .|The chief of ORG flew to LOC on Friday .
        ORG hired Dr. PER in March .|" It was late , " said PER .|Sales at ORG fell last year .
        Mr. PER was born in LOC .|The talks in LOC ended on Tuesday .|PER told workers that prices rose .
    """,
    "PER": "Clara Jensen,Samuel Obi,Lena Fischer,Marco Bianchi,Aiko Tanaka,Helen Ward",
    "ORG": "Pinecrest Bank,Solway Group,Arden Corp.,Belmont Motors,Quill Inc.",
    "LOC": "Vienna,Nairobi,New Delhi,Quito,Sweden,San Marino",
}


def sentences(source: dict[str, str], count: int, rng: random.Random) -> list[list[tuple[str, str]]]:
    patterns = [part.split() for line in source["sentences"].strip().splitlines() for part in line.split("|")]
    made = []
    for k in range(count):
        tokens = []
        for slot in patterns[k % len(patterns)]:
            words = rng.choice(source[slot].split(",")).split() if slot in source else []
            tokens += [(word, f"{'I' if i else 'B'}-{slot}") for i, word in enumerate(words)] or [(slot, "O")]
        made.append(tokens)
    return made


def features(words: list[str], t: int) -> str:
    word, before, after = words[t], ["START", *words][t], [*words, "END"][t + 1]
    case = "UPPER" if word.isupper() else "CAPITAL" if word[0].isupper() else "LOWER"
    return f"{word} {case} prev={before.lower()} next={after.lower()}" + " NEXT-CAPITAL" * after.istitle()


def write(name: str, made: list[list[tuple[str, str]]], line: str) -> None:
    with open(Path(__file__).parent.parent / "data" / name, "w", encoding="utf-8") as file:
        for tokens in made:
            words = [word for word, _ in tokens]
            for t, (word, label) in enumerate(tokens):
                print(line.format(word=word, features=features(words, t), label=label), file=file)
            print(file=file)


if __name__ == "__main__":
    rng = random.Random(0)
    training, test = sentences(TRAINING, 144, rng), sentences(TEST, 9, rng)
    write("sample.train", training, "{features} {label}")
    write("sample.gold", test, "{features} {label}")
    write("sample.test", test, "{features}")
