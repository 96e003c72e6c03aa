"""Parsing by asking: each sentence until an answer is a tree, or its attempts are used up."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field

from conllu import TokenList

from harness.contract import Context, HarnessError, Model, give_up, words
from ud_systems.llm.prompts import Prompt, Request
from ud_systems.llm.reading import AnswerRow, BadAnswer, read_parse
from ud_systems.llm.replies import Reply, ReplyStore
from ud_systems.llm.server import Server, Stopped

CUT_SHORT = "cut short by the token limit"

Forms = tuple[str, ...]


@dataclass
class Exchange:
    """What came of the requests for one sentence."""

    replies: list[Reply] = field(default_factory=list)
    faults: list[BadAnswer] = field(default_factory=list)
    rows: list[AnswerRow] | None = None
    #: The request that it stopped at, for want of a reply.
    unanswered: Request | None = None


@dataclass
class ChatModel(Model):
    prompt: Prompt
    store: ReplyStore
    server: Server
    attempts: int
    concurrency: int
    context: Context

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        exchanges = self._ask_all(list(dict.fromkeys(map(_forms, sentences))))
        self._report([reply for each in exchanges.values() for reply in each.replies])
        for sentence in sentences:
            exchange = exchanges[_forms(sentence)]
            if exchange.rows is None:
                give_up(sentence, exchange.faults[-1].kind)
                continue
            for word, row in zip(words(sentence), exchange.rows, strict=True):
                word.update(upos=row.upos, head=row.head, deprel=row.deprel)
        return sentences

    def requests_left(self, sentences: list[TokenList]) -> set[str]:
        exchanges = (self._exchange(_forms(sentence), self.store.get) for sentence in sentences)
        return {self.store.name(each.unanswered) for each in exchanges if each.unanswered}

    def _ask_all(self, sentences: list[Forms]) -> dict[Forms, Exchange]:
        exchanges: dict[Forms, Exchange] = {}
        # Leaving the pool waits for the requests under way, so that their replies are stored.
        with (
            self.store.in_use(),
            self.server.session(),
            ThreadPoolExecutor(self.concurrency) as pool,
        ):
            futures = {
                pool.submit(self._exchange, forms, self._reply): forms for forms in sentences
            }
            try:
                for future in as_completed(futures):
                    with suppress(Stopped):
                        exchanges[futures[future]] = future.result()
                    self.context.progress(len(exchanges) / len(sentences))
            except HarnessError as error:
                if not self.store.folder:
                    raise
                raise HarnessError(
                    f"{error} The replies so far are kept: repeat the command to go on."
                ) from None
            finally:
                self.server.stop.set()
        return exchanges

    def _reply(self, request: Request) -> Reply:
        try:
            if not (reply := self.store.get(request)):
                reply = self.server.ask(request)
                self.store.add(request, reply)
        except Exception:
            self.server.stop.set()
            raise
        return reply

    def _exchange(self, forms: Forms, reply_to: Callable[[Request], Reply | None]) -> Exchange:
        exchange = Exchange()
        while exchange.rows is None and len(exchange.faults) < self.attempts:
            request = self.prompt.request(forms, list(map(str, exchange.faults)))
            if not (reply := reply_to(request)):
                exchange.unanswered = request
                break
            exchange.replies.append(reply)
            try:
                # Even a table that looks whole may be a first try, or end in half a label.
                if reply.finish_reason == "length":
                    raise BadAnswer(CUT_SHORT, f"it was {CUT_SHORT}")
                exchange.rows = read_parse(reply.content, len(forms), self.prompt.labels)
            except BadAnswer as fault:
                exchange.faults.append(fault)
        return exchange

    def _report(self, replies: list[Reply]) -> None:
        """Stored replies count too, so that a resumed run costs what an unbroken one does."""
        self.context.usage["requests"] += len(replies)
        for name in ("prompt_tokens", "completion_tokens"):
            counts = [getattr(reply, name) for reply in replies]
            if None not in counts:
                self.context.usage[name] += sum(counts)
        if cut := sum(reply.finish_reason == "length" for reply in replies):
            self.context.warn(
                f"{cut} of {len(replies)} replies were {CUT_SHORT}. Raise `max_tokens`, or the "
                "server's own limit."
            )


def _forms(sentence: TokenList) -> Forms:
    return tuple(word["form"] for word in words(sentence))
