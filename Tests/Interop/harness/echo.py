from .gateway import GANGWAY
from .process import Process
from .scope import Scope


class Echo(Process):
    """The program in Tests/Echo, serving one of its modes."""

    def __init__(self, scope: Scope, mode: str) -> None:
        self.port = scope.port()
        super().__init__(scope, [GANGWAY.with_name("Echo"), mode, self.port])

    def start(self) -> "Echo":
        self.spawn()
        self.expect_log("listening on")
        return self
