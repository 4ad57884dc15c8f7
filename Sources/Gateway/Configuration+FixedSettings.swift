import Config

extension Configuration {
    /// Puts back what a running gateway cannot change, and gives the keys that differed.
    mutating func keepFixedSettings(of running: Configuration) -> [String] {
        var keys: [String] = []
        /// If the `aspect` differs, all of the `setting` stays as it is.
        func keep<Setting, Aspect: Equatable>(
            _ key: String, _ setting: WritableKeyPath<Configuration, Setting>, by aspect: (Setting) -> Aspect
        ) {
            guard aspect(self[keyPath: setting]) != aspect(running[keyPath: setting]) else { return }
            self[keyPath: setting] = running[keyPath: setting]
            keys.append(key)
        }
        keep("mqtt.url", \.mqtt.broker) { $0.url }
        keep("mqtt.root", \.mqtt) { $0.root }
        keep("limits.payload_size", \.mqtt.appLimits.payloadSize) { $0 }
        keep("listen", \.listeners) { $0.map(\.url) }
        keep("admin.listen", \.admin) { $0?.listener.url }
        keep("turning pusher on or off", \.pusher) { $0 == nil }
        keep("turning socketio on or off", \.socketio) { $0 == nil }
        keep("turning videosdk on or off", \.videosdk) { $0?.secret == nil }

        let payloadSize = running.mqtt.appLimits.payloadSize
        pusher?.limits.payloadSize = payloadSize
        socketio?.limits.payloadSize = payloadSize
        videosdk?.limits.payloadSize = payloadSize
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
        return keys
    }
}
