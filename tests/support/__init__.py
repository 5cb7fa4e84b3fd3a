"""What the tests share: a model builder, the engines, and the generated-case machinery."""
