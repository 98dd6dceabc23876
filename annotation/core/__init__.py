"""Small tools that know nothing of studies: errors, hooks, text, formatting and file storage."""
