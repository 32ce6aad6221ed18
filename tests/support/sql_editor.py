"""Typing into the console's SQL editor, and reading what its form would send."""


def editor_of(page, name="sql"):
    """The editor in front of the textarea of this name."""
    return page.locator(f'textarea[name="{name}"] + .sql-editor .cm-content')


def type_sql(page, text, name="sql"):
    """Replaces the editor's text, as a paste would. The focus stays in the editor."""
    editor_of(page, name).focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("Delete")
    page.keyboard.insert_text(text)


def sql_field(page, name="sql"):
    return page.locator(f'textarea[name="{name}"]')
