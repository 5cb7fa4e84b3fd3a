"""Text from a language model in a `.litertlm` or `.task` bundle. It needs the extra `twite[llm]`.

chat = twite.llm.load("model.litertlm").chat()
for text in chat.send("What is the capital of France?"):
    print(text, end="", flush=True)
"""

try:
    from ._generation import Chat, ContextFullError, LanguageModel, Reply, load
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"twite.llm needs the package {error.name}; install twite with its extra, as twite[llm]",
        name=error.name,
    ) from None

__all__ = ["Chat", "ContextFullError", "LanguageModel", "Reply", "load"]
