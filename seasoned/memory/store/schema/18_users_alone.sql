-- Has people's skills read again, so that those that only the user may invoke stop being served.
UPDATE skill_files SET stamp = '';
