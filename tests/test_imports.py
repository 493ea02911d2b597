"""import-linter's layers leave out imports for type checking, and those within one package."""

from graphlib import CycleError, TopologicalSorter

import grimp


def test_no_modules_import_each_other_even_in_functions_or_for_type_checking():
    graph = grimp.build_graph("sp2rl", exclude_type_checking_imports=False, cache_dir=None)
    importers = {name: graph.find_modules_that_directly_import(name) for name in graph.modules}
    cycle = []
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        cycle = error.args[1]
    assert not cycle, " imports ".join(cycle)
