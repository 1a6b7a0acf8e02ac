"""The checks of the lessons' exercises. Each module is one lesson, and each function one exercise."""
