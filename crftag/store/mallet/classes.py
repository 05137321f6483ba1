"""The Java classes in the model file of Mallet's SimpleTagger, with their serial version numbers."""

from crftag.java.stream import SERIALIZABLE, WRITE_METHOD, JavaClass

_CUSTOM = SERIALIZABLE | WRITE_METHOD


def omits_fields(kind: JavaClass) -> bool:
    """Mallet's write methods write none of their classes' declared fields."""
    return kind.flags == _CUSTOM and kind.name.startswith("cc.mallet.")


def _mallet(name: str, base: JavaClass | None = None, version: int = 1) -> JavaClass:
    return JavaClass("cc.mallet." + name, version, _CUSTOM, base=base)


TRANSDUCER = _mallet("fst.Transducer")
CRF = _mallet("fst.CRF", TRANSDUCER)
STATE = _mallet("fst.CRF$State", _mallet("fst.Transducer$State"))
FACTORS = _mallet("fst.CRF$Factors")
PIPE = JavaClass(
    "cc.mallet.fst.SimpleTagger$SimpleTaggerSentence2FeatureVectorSequence",
    0xE36BDD8E19FD8BCF,
    base=_mallet("pipe.Pipe"),
)
LATTICE_FACTORIES = (
    _mallet("fst.SumLatticeDefault$Factory", JavaClass("cc.mallet.fst.SumLatticeFactory", 0x307E0EB0F4910E58)),
    _mallet("fst.MaxLatticeDefault$Factory", JavaClass("cc.mallet.fst.MaxLatticeFactory", 0xB65742666B27FFB5)),
)
ALPHABET = _mallet("types.Alphabet")
LABEL_ALPHABET = JavaClass(
    "cc.mallet.types.LabelAlphabet", 0x5DEBEA807BA2F6C7, fields=(("labels", "Ljava/util/ArrayList;"),), base=ALPHABET
)
LABEL = _mallet("types.Label")
VECTOR = _mallet("types.SparseVector", version=2)
INDEXED_VECTOR = _mallet("types.IndexedSparseVector", VECTOR)

STRING = JavaClass("java.lang.String", 0xA0F0A4387A3BB342)
LIST = JavaClass("java.util.ArrayList", 0x7881D21D99C7619D, _CUSTOM, (("size", "I"),))
MAP = JavaClass("java.util.HashMap", 0x0507DAC1C31660D1, _CUSTOM, (("loadFactor", "F"), ("threshold", "I")))
VMID = JavaClass("java.rmi.dgc.VMID", 0xF8865BAFA4A56DB6, fields=(("addr", "[B"), ("uid", "Ljava/rmi/server/UID;")))
UID = JavaClass("java.rmi.server.UID", 0x0F12700DBF364F12, fields=(("count", "S"), ("time", "J"), ("unique", "I")))
UUID = JavaClass("java.util.UUID", 0xBC9903F7986D852F, fields=(("leastSigBits", "J"), ("mostSigBits", "J")))

BYTES = JavaClass("[B", 0xACF317F8060854E0)
BOOLEANS = JavaClass("[Z", 0x578F203914B85DE2)
INTS = JavaClass("[I", 0x4DBA602676EAB2A5)
INT_ROWS = JavaClass("[[I", 0x17F7E44F198F893C)
DOUBLES = JavaClass("[D", 0x3EA68C14AB635A1E)
STRINGS = JavaClass("[Ljava.lang.String;", 0xADD256E7E91D7B47)
STATES = JavaClass("[Lcc.mallet.fst.CRF$State;", 0x4B32C09B482155CC)
VECTORS = JavaClass("[Lcc.mallet.types.SparseVector;", 0x8270A40993587ED9)
SELECTIONS = JavaClass("[Lcc.mallet.types.FeatureSelection;", 0x1098812CF32DDE67)
