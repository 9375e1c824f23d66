import numpy as np

import dfuzzy


def test_correct_drops_rules_as_the_library_does(cli, patients):
    X, y = patients
    model = dfuzzy.IDTSKClassifier(max_rules=4, random_state=0).fit(X, y)
    dfuzzy.save(model, "rules.dfz")
    cli("correct rules.dfz patients.csv --drop-rules R1,R3 --out fewer.dfz")
    found, expected = dfuzzy.load("fewer.dfz"), model.drop_rules(["R1", "R3"], X, y)
    assert {rule.id for rule in found.rules()} == {"R2", "R4"}
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-4)
