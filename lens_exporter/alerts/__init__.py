"""Each alert, declared once in `subjects/`. The rule files, the docs and the front page are all made from that."""
