"""XGBoost, LightGBM, CatBoost and ONNX trees, against the libraries themselves."""
