"""Choosing z so that realisations also fit indirect data, such as travel times or heads."""
