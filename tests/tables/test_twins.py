from trainables.tables.twins import twin_groups


def test_texts_that_only_share_a_template_are_no_copies():
    template = "on the whole I must say that I found number {} to be quite all right"
    assert len(set(twin_groups([template.format(k) for k in range(100)]))) == 100
