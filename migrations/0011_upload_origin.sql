-- 1 if its bytes were last put there on the Uploads page. An import does not replace those unasked.
ALTER TABLE media ADD COLUMN is_from_page BIGINT NOT NULL DEFAULT 0;
