import Config
import Net
import Signals

extension Configuration {
    /// Puts back what a running gateway cannot change, and gives the keys that differed. Throws if the mixture is one
    /// that a file would be refused for.
    package mutating func keepFixedSettings(of running: Configuration) throws(NetProblem) -> [String] {
        var keys: [String] = []
        /// If the `aspect` differs, all of the `setting` stays as it is.
        func keep<Setting, Aspect: Equatable>(
            _ key: String, _ setting: WritableKeyPath<Configuration, Setting>, by aspect: (Setting) -> Aspect
        ) {
            guard aspect(self[keyPath: setting]) != aspect(running[keyPath: setting]) else { return }
            self[keyPath: setting] = running[keyPath: setting]
            keys.append(key)
        }
        func keep(_ key: String, _ setting: WritableKeyPath<Configuration, some Equatable>) {
            keep(key, setting) { $0 }
        }

        if mqtt.broker.url != running.mqtt.broker.url {
            // One broker's login must not be shown to another.
            keep("mqtt.url", \.mqtt.broker.url)
            keep("mqtt.username", \.mqtt.broker.username)
            keep("mqtt.password", \.mqtt.broker.password)
            keep("mqtt.ca", \.mqtt.broker.authority)
            keep("mqtt.cert and key", \.mqtt.broker.identity)
        }
        if mqtt.root != running.mqtt.root {
            // The rules are known to be free of loops only under their own root.
            keep("mqtt.root", \.mqtt.root)
            keep("inputs", \.mqtt.inputs)
            keep("outputs", \.mqtt.outputs)
            keep("homeassistant", \.mqtt.homeAssistant)
        }
        keep("limits.payload_size", \.mqtt.appLimits.payloadSize)
        if listeners.map(\.url) != running.listeners.map(\.url) {
            listeners = running.listeners.map { old in listeners.first { $0.url == old.url } ?? old }
            keys.append("listen")
        }
        keep("turning admin on or off", \.admin) { $0 == nil }
        if let old = running.admin?.listener, let new = admin?.listener, new.url != old.url {
            admin?.listener = old
            keys += ["admin.listen"] + (new.identity == old.identity ? [] : ["admin.cert and key"])
        }

        for door in Door.allCases where running.has(door) && !has(door) {
            policies[door] = running.policies[door]?.narrowed(by: policies[door] ?? RoomCatalog()) ?? policies[door]
        }
        keep("turning pusher on or off", \.pusher) { $0 == nil }
        keep("turning socketio on or off", \.socketio) { $0 == nil }
        keep("turning videosdk on or off", \.videosdk) { $0?.secret == nil }

        spreadPayloadSize()
        if let old = running.pusher, pusher?.webhooks != old.webhooks {
            pusher?.webhooks = old.webhooks
            keys.append("pusher.webhooks")
        }
        // Clients were told these when they connected.
        if let old = running.socketio, let new = socketio,
            (new.pingInterval, new.pingTimeout) != (old.pingInterval, old.pingTimeout)
        {
            socketio?.pingInterval = old.pingInterval
            socketio?.pingTimeout = old.pingTimeout
            keys.append("socketio.ping_interval and ping_timeout")
        }
        try checkExposure()
        return keys
    }

    private func has(_ door: Door) -> Bool {
        switch door {
        case .pusher: pusher != nil
        case .socketio: socketio != nil
        case .videosdk: videosdk?.secret != nil
        }
    }

    private mutating func spreadPayloadSize() {
        let size = mqtt.appLimits.payloadSize
        pusher?.limits.payloadSize = size
        socketio?.limits.payloadSize = size
        videosdk?.limits.payloadSize = size
        for room in relays.keys { relays[room]?.limits.payloadSize = size }
        for room in mqtt.formats.named.keys { mqtt.formats.named[room]??.limits.payloadSize = size }
        mqtt.formats.template?.limits.payloadSize = size
    }

    /// The file was checked against its own addresses, which need not be those in use.
    private func checkExposure() throws(NetProblem) {
        if let exposed = listeners.first(where: { !$0.url.isLoopback }),
            [pusher?.secret, socketio?.secret, videosdk?.secret].contains(where: { $0?.isDemo == true })
        {
            throw NetProblem("a secret is the public demo-secret, and \(exposed.url) stays open until a restart")
        }
        if let admin, admin.lacksToken {
            throw NetProblem("admin.token is missing, and the console stays at \(admin.listener.url) until a restart")
        }
    }
}

extension RoomCatalog<SignalPolicy> {
    /// What both allow. The new lists count too, since a relay shares them with its door and does follow the new file.
    fileprivate func narrowed(by other: Self) -> Self {
        func both(_ first: SignalPolicy?, _ second: SignalPolicy?) -> SignalPolicy? {
            guard var policy = first, let second else { return first ?? second }
            policy.send.formIntersection(second.send)
            policy.receive.formIntersection(second.receive)
            return policy
        }
        var result = Self(template: both(template, other.template))
        for room in Set(named.keys).union(other.named.keys) {
            result.named[room] = .some(both(self[room], other[room]))
        }
        return result
    }
}
