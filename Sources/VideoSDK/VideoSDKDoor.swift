import Net
import Signals
import Telemetry

/// A server for VideoSDK's PubSub and roster. It carries no media.
package final class VideoSDKDoor: HubListener, HTTPHandler {
    private static let sweepInterval = ParticipantSocket.patience / 6

    private let context: VideoSDKContext
    private let pubSub: PubSub
    private let entrance: Entrance
    private lazy var sweepTimer = Timer(context.loop) { [weak self] in self?.sweep() }

    package init(settings: VideoSDKSettings, hub: any Hub, loop: EventLoop, log: Log, metrics: Metrics) {
        context = VideoSDKContext(settings: settings, hub: hub, loop: loop, log: log, metrics: metrics)
        pubSub = PubSub(context)
        entrance = Entrance(context, pubSub: pubSub)
        sweepTimer.start(after: Self.sweepInterval)
        metrics.gauge("videosdk_sockets", "Open VideoSDK sockets.") { [weak entrance] in entrance?.sockets.count ?? 0 }
        metrics.gauge("videosdk_history_bytes", "What counts against videosdk.history.size.") { [weak pubSub] in
            pubSub?.history.table.size ?? 0
        }
    }

    package func handle(_ exchange: HTTPExchange) -> Bool { entrance.handle(exchange) }

    package func hear(_ event: HubEvent) {
        switch event {
        case .signal(let signal, let room, _): pubSub.deliver(signal, in: room)
        case .presence(let member, .room(let room)): pubSub.announce(member, in: room)
        case .doorEvent(let event) where event.address.door == .videosdk: pubSub.deliver(event)
        case .record(let record) where record.address.door == .videosdk: pubSub.history.read(record)
        case .presence, .doorEvent, .record, .tallyChanged, .leadership: break
        }
    }

    package func apply(_ settings: VideoSDKSettings) {
        context.settings = settings
        for socket in entrance.sockets.values
        where settings.roomIDs.room(called: socket.roomID) != socket.room {
            socket.webSocket.close(code: 1012, reason: "the room's settings have changed")
        }
    }

    /// Closes every socket, and refuses any that comes later.
    package func shutDown() {
        sweepTimer.stop()
        entrance.shutDown()
    }

    private func sweep() {
        for socket in entrance.sockets.values { socket.checkLife(at: context.loop.now) }
        pubSub.history.sweep()
        sweepTimer.start(after: Self.sweepInterval)
    }
}
