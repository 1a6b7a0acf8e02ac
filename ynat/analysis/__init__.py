"""Methods that scripts and chapters share: tables in, tables out."""
