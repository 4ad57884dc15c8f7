import Doors
import Net

/// Lets Socket.IO apps into rooms.
final class SocketIODoor: Door {
    private let rooms: SocketRooms
    private let server: SocketServer

    init(_ settings: SocketIOSettings, in context: DoorContext) {
        rooms = SocketRooms(settings: settings, in: context)
        server = SocketServer(
            application: rooms, settings: settings, loop: context.loop, log: context.log, metrics: context.metrics)
    }

    func handle(_ exchange: HTTPExchange) -> Bool { server.handle(exchange) }

    func apply(_ module: SocketIOModule) {
        rooms.settings = module.settings
        server.apply(module.settings)
    }

    var dismissals: [() -> Void] {
        server.dismissals.map { dismiss in
            { [rooms] in
                rooms.prepareToStop()
                dismiss()
            }
        }
    }

    func shutDown() {
        rooms.prepareToStop()
        server.shutDown()
    }
}
