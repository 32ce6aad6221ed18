INSERT INTO facts VALUES ('scripted', '$window_start$')
