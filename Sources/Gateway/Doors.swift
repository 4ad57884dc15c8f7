import Bridge
import Config
import Net
import Pusher
import Signals
import SocketIO
import Telemetry
import VideoSDK

/// A door as the gateway sees it.
protocol AppDoor: HubListener, HTTPHandler {
    /// Closes every socket in the way that makes its client reconnect.
    func shutDown()

    /// Takes its new settings, and closes only the sockets for which those have no place.
    func apply(_ configuration: Configuration)
}

extension PusherDoor: AppDoor {
    func apply(_ configuration: Configuration) { configuration.pusher.map(apply) }
}

extension SocketIODoor: AppDoor {
    func apply(_ configuration: Configuration) { configuration.socketio.map(apply) }
}

extension VideoSDKDoor: AppDoor {
    func apply(_ configuration: Configuration) { configuration.videosdk.map(apply) }
}

/// The doors that are on, each behind its own view of the hub.
final class Doors {
    private(set) var all: [any AppDoor] = []
    private var views: [Door: DoorView] = [:]
    private var relays: Relays?
    private let bridge: MQTTBridge
    private let loop: EventLoop

    init(_ configuration: Configuration, bridge: MQTTBridge, loop: EventLoop, log: Log, metrics: Metrics) {
        (self.bridge, self.loop) = (bridge, loop)
        if let settings = configuration.socketio {
            add(.socketio) { SocketIODoor(settings: settings, hub: $0, loop: loop, log: log, metrics: metrics) }
        }
        // Before Pusher, whose guest page would answer the sockets that come to `/`.
        if let settings = configuration.videosdk, settings.secret != nil {
            add(.videosdk) { VideoSDKDoor(settings: settings, hub: $0, loop: loop, log: log, metrics: metrics) }
        }
        if let settings = configuration.pusher {
            let door = add(.pusher) { PusherDoor(settings: settings, hub: $0, loop: loop, log: log, metrics: metrics) }
            bridge.listeners.append(door.backstage)
        }
        let relays = Relays(hub: view(for: .videosdk), loop: loop, log: log, metrics: metrics)
        view(for: .videosdk).crowds.listeners.append(relays)
        self.relays = relays
        apply(configuration)
    }

    func apply(_ configuration: Configuration) {
        for door in all { door.apply(configuration) }
        relays?.configure(configuration.relays)
        for (door, view) in views {
            view.policies = configuration.policies[door] ?? RoomCatalog()
            view.crowds.rates = configuration.crowdRates
        }
    }

    func shutDown() {
        for door in all { door.shutDown() }
        relays?.shutDown()
    }

    @discardableResult
    private func add<Opened: AppDoor>(_ door: Door, _ open: (DoorView) -> Opened) -> Opened {
        let opened = open(view(for: door))
        view(for: door).crowds.listeners.append(opened)
        all.append(opened)
        return opened
    }

    private func view(for door: Door) -> DoorView {
        if let view = views[door] { return view }
        let view = DoorView(door, of: bridge, loop: loop) { [bridge] in bridge.rooms }
        views[door] = view
        bridge.listeners.append(view)
        return view
    }
}
