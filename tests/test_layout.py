from harness.needs import ROOT

PACKAGE = ROOT / "faceocc_stream"


def test_no_folder_is_crowded():
    folders = (one.parent for one in PACKAGE.rglob("__init__.py"))
    modules = {folder: len(list(folder.glob("[!_]*.py"))) for folder in folders if folder.name != "cli"}
    assert modules.pop(PACKAGE) <= 8
    assert max(modules.values()) <= 14
