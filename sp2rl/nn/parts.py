"""Tags in model files: networks."""

from sp2rl.stored import StoredClass

PARTS = [
    StoredClass("network-settings", "sp2rl.nn.settings:Network"),
    StoredClass("network-policy", "sp2rl.nn.policy:NetworkPolicy"),
    StoredClass("blueprint", "sp2rl.nn.blueprint:Blueprint"),
    StoredClass("head-sizes", "sp2rl.nn.blueprint:HeadSizes"),
    StoredClass("pretrained-parts", "sp2rl.nn.blueprint:PretrainedParts"),
    StoredClass("item-vocabulary", "sp2rl.search.item_codes:ItemVocabulary"),
]
