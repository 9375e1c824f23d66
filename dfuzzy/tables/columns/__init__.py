"""From a source's cells to typed fields: choosing columns, deciding their kinds, converting."""
