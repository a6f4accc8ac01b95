"""Text models and text features. Only a user's own `hf:` model is fetched elsewhere.

| To get | Call |
| --- | --- |
| A file of a pinned model, or of a user's | `models.Pretrained.file`, `models.hub_file` |
| Unit vectors for meaning | `encoders.encoder().encode(texts)` |
| Whether one text implies another | `entailment.EntailmentModel().logits` |
| TF-IDF rows, for use within one run | `features.tfidf(texts)` |
| Hashes of a text's stems and pairs, for a model that is saved | `features.stem_keys(text)` |
| A short vector of its stems | `features.sketch(text)` |
| One's own terms as a row of fixed width | `features.hashed(terms, size)` |

Saved and shipped models hold weights by these hashes, so the hash is always `text_key` and never
scikit-learn's: another would change what those models predict.
"""
