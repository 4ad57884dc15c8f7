import Net
import Signals
import Telemetry

/// Lets Socket.IO apps into rooms.
package final class SocketIODoor: HubListener, HTTPHandler {
    private let rooms: SocketRooms
    private let server: SocketServer

    package init(settings: SocketIOSettings, hub: any Hub, loop: EventLoop, log: Log, metrics: Metrics) {
        rooms = SocketRooms(settings: settings, hub: hub, log: log, metrics: metrics)
        server = SocketServer(application: rooms, settings: settings, loop: loop, log: log, metrics: metrics)
    }

    package func handle(_ exchange: HTTPExchange) -> Bool { server.handle(exchange) }

    package func hear(_ event: HubEvent) {
        switch event {
        case .signal(let signal, let room, let except): rooms[room]?.relay(signal, except: except)
        case .presence(let signal, .room(let room)): rooms[room]?.announce(signal)
        case .doorEvent(let event) where event.address.door == .socketio: rooms.relay(event)
        case .presence(_, .door), .doorEvent, .record, .tallyChanged, .leadership: break
        }
    }

    package func apply(_ settings: SocketIOSettings) {
        rooms.settings = settings
        server.apply(settings)
    }

    /// Ends every session in a way that makes its client reconnect, and opens no more.
    package func shutDown() { server.shutDown() }
}
