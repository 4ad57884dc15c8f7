import CMosquitto
import COpenSSL
import Glibc
import MQTT
import Net
import Text

/// One `struct mosquitto`, for one connection attempt. A reused handle would resend stale QoS 1 messages.
///
/// Its callbacks only collect events: publishing from within one can strand bytes in the TLS layer.
final class MQTTHandle {
    enum Event {
        case accepted(BrokerTerms)
        case refused(reasonCode: Int)
        case subscribed(id: Int, reasonCode: Int)
        case message(MQTTMessage)
        case acknowledged(id: Int, reasonCode: Int)
        case unsubscribed(id: Int)
    }

    struct Failure: Error { let reason: String }

    static let unfinishedHandshake =
        "it is not listening, or closed the connection during the TLS handshake. If that port is plain MQTT, use mqtt://"

    private static let isLibraryReady = mosquitto_lib_init() == MOSQ_ERR_SUCCESS.rawValue

    var events: [Event] = []
    var payloadLimit = Int.max - 1
    private var client: OpaquePointer?
    /// The library reports a TLS failure only in its log.
    private var tlsComplaint: String?
    /// Noted with the complaint, because a handshake that fails within `connect` takes its session with it.
    private var certificateFault: String?
    /// Until the broker has answered CONNECT.
    private var isOpening = true
    /// Why the broker has said that it ends the connection.
    private var partingCode = 0
    private let settings: BrokerSettings
    private let tls: TLSContext?
    private let earlierHandshakes: Int

    /// With a `session`, nothing is written but by `write`, not even an acknowledgement.
    init(
        clientID: String, will: Publication?, session: SessionTerms?, receiveWindow: Int, settings: BrokerSettings,
        tls: TLSContext?
    ) throws(Failure) {
        self.settings = settings
        self.tls = tls
        earlierHandshakes = Self.finishedHandshakes(of: tls)
        let startsClean = session?.expiry ?? 0 == 0
        if Self.isLibraryReady {
            client = mosquitto_new(clientID, startsClean, Unmanaged.passUnretained(self).toOpaque())
        }
        guard client != nil else { throw Failure(reason: String(cString: strerror(errno))) }
        mosquitto_int_option(
            client, MOSQ_OPT_PROTOCOL_VERSION, settings.version == .five ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311)
        mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, Int32(receiveWindow))
        mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1)
        if let tls {
            mosquitto_int_option(client, MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0)
            try check(mosquitto_void_option(client, MOSQ_OPT_SSL_CTX, UnsafeMutableRawPointer(tls.pointer)))
        }
        if settings.username != nil || settings.password != nil {
            try check(mosquitto_username_pw_set(client, settings.username, settings.password?.revealed))
        }
        if let will {
            let size = Int32(will.payload.count)
            let properties = MQTTProperties.list(for: will)
            try check(mosquitto_will_set_v5(client, will.topic, size, will.payload, 1, will.isRetained, properties))
        }
        if let session { ask(for: session) }
        installCallbacks()
    }

    /// The library has no call for either of these, so both rest on side effects, which tests pin.
    private func ask(for session: SessionTerms) {
        // It then leaves all writing to another thread, which we stand in for.
        mosquitto_threaded_set(client, true)
        guard settings.version == .five else { return }
        var properties: OpaquePointer?
        defer { mosquitto_property_free_all(&properties) }
        mosquitto_property_add_int32(
            &properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL.code, UInt32(clamping: session.expiry))
        if let size = session.largestPacket {
            mosquitto_property_add_int32(&properties, MQTT_PROP_MAXIMUM_PACKET_SIZE.code, UInt32(clamping: size))
        }
        // Only the blocking call takes properties. It keeps them for the next, even when it fails for want of a host.
        mosquitto_connect_bind_v5(client, nil, 0, 0, nil, properties)
    }

    deinit { mosquitto_destroy(client) }

    /// Gives a descriptor of our own to watch, because the library closes its own without warning.
    func connect(to address: SocketAddress, keepalive: Int) throws(Failure) -> Int32 {
        try check(mosquitto_connect_async(client, address.ip, Int32(address.port), Int32(keepalive)))
        _ = fcntl(mosquitto_socket(client), F_SETFD, FD_CLOEXEC)
        let copy = fcntl(mosquitto_socket(client), F_DUPFD_CLOEXEC, 0)
        guard copy >= 0 else { throw Failure(reason: String(cString: strerror(errno))) }
        return copy
    }

    func read() throws(Failure) {
        try check(mosquitto_loop_read(client, 1))
        // After a DISCONNECT the library closes its socket, and calls that and every later read a success.
        guard mosquitto_socket(client) < 0 else { return }
        throw Failure(reason: "it ended the connection: \(Self.describe(reasonCode: partingCode))")
    }

    func write() throws(Failure) { try check(mosquitto_loop_write(client, 1)) }

    func keepAlive() throws(Failure) {
        try check(mosquitto_loop_misc(client))
        guard mosquitto_socket(client) >= 0 else { throw Failure(reason: "it stopped answering pings") }
    }

    /// Gives the id that the acknowledgement will carry.
    func publish(_ message: Publication) throws(Failure) -> Int {
        var id = Int32(0)
        var properties = settings.version == .five ? MQTTProperties.list(for: message) : nil
        defer { mosquitto_property_free_all(&properties) }
        let size = Int32(clamping: message.payload.count)
        let qos = Int32(message.qos)
        try check(
            mosquitto_publish_v5(client, &id, message.topic, size, message.payload, qos, message.isRetained, properties)
        )
        return Int(id)
    }

    /// Gives the id that the answer will carry.
    func subscribe(_ subscription: Subscription) throws(Failure) -> Int {
        var packetID: Int32 = 0
        var properties: OpaquePointer?
        defer { mosquitto_property_free_all(&properties) }
        if let id = subscription.id {
            mosquitto_property_add_varint(&properties, MQTT_PROP_SUBSCRIPTION_IDENTIFIER.code, UInt32(id))
        }
        let liveOnly = Int32(MQTT_SUB_OPT_RETAIN_AS_PUBLISHED.rawValue | MQTT_SUB_OPT_SEND_RETAIN_NEVER.rawValue)
        let options = subscription.mode == .liveOnly ? liveOnly : 0
        try check(
            mosquitto_subscribe_v5(client, &packetID, subscription.filter, Int32(subscription.qos), options, properties)
        )
        return Int(packetID)
    }

    /// Gives the id that the answer will carry.
    func unsubscribe(_ filter: String) throws(Failure) -> Int {
        var packetID: Int32 = 0
        try check(mosquitto_unsubscribe(client, &packetID, filter))
        return Int(packetID)
    }

    func disconnect() { mosquitto_disconnect(client) }

    var isHandshaking: Bool { session.map { SSL_is_init_finished($0) == 0 } ?? false }

    var hasBufferedInput: Bool { session.map { SSL_pending($0) > 0 } ?? false }

    /// During a TLS handshake the library's own answer stays true, and the loop would spin.
    var wantsWrite: Bool { isHandshaking ? SSL_want(session) == SSL_WRITING : mosquitto_want_write(client) }

    static func describe(reasonCode: Int) -> String {
        String(cString: mosquitto_reason_string(Int32(reasonCode))).lowercased()
    }

    private var session: OpaquePointer? { OpaquePointer(mosquitto_ssl_get(client)) }

    private func check(_ status: Int32) throws(Failure) {
        guard status != MOSQ_ERR_SUCCESS.rawValue else { return }
        let code = errno
        let key = settings.section
        // An older broker's CONNACK has no properties, and newer libraries give up on it without calling back.
        if isOpening && status == MOSQ_ERR_MALFORMED_PACKET.rawValue {
            throw Failure(reason: BrokerTerms.refusal(reasonCode: 0x84, by: settings))
        }
        let reason = Self.describe(status: status)
        if let failure = certificateFault ?? session.flatMap(TLSContext.verificationFailure) {
            throw Failure(
                reason: "its certificate was rejected: \(failure). Check \(key).ca and the host in \(key).url")
        }
        // The library turns any failure of the socket beneath TLS into one of these.
        let isVague = status == MOSQ_ERR_TLS.rawValue || status == MOSQ_ERR_ERRNO.rawValue && code == EPROTO
        let isCutOff = isOpening && tls != nil && tlsComplaint == nil && isVague
        if isCutOff && Self.finishedHandshakes(of: tls) == earlierHandshakes {
            throw Failure(reason: Self.unfinishedHandshake)
        }
        // Under TLS 1.3 the broker's alert races with our CONNECT, and is lost if the write fails first.
        if isCutOff || tlsComplaint?.ends(with: "certificate required") == true {
            throw Failure(
                reason: "it ended TLS, probably for want of a client certificate. Check \(key).cert and \(key).key")
        }
        if let tlsComplaint {
            let advice =
                "Check \(key).url, \(key).ca, \(key).cert and \(key).key. If that port is plain MQTT, use mqtt://"
            throw Failure(reason: "TLS failed: \(tlsComplaint). \(advice)")
        }
        throw Failure(reason: (reason.removing(suffix: ".") ?? reason) + advice(on: status, errno: code))
    }

    /// The context remembers this, while a session that fails is freed at once.
    private static func finishedHandshakes(of tls: TLSContext?) -> Int {
        tls.map { SSL_CTX_ctrl($0.pointer, SSL_CTRL_SESS_CONNECT_GOOD, 0, nil) } ?? 0
    }

    private static func describe(status: Int32) -> String {
        switch status {
        case MOSQ_ERR_CONN_LOST.rawValue: "it closed the connection"
        case MOSQ_ERR_MALFORMED_PACKET.rawValue: "it sent a malformed packet"
        case MOSQ_ERR_KEEPALIVE.rawValue: "it stopped answering pings"
        default: String(cString: mosquitto_strerror(status))
        }
    }

    private func advice(on status: Int32, errno code: Int32) -> String {
        let isMalformed = [MOSQ_ERR_PROTOCOL, MOSQ_ERR_MALFORMED_PACKET].map(\.rawValue).contains(status)
        guard isOpening else {
            return isMalformed
                ? ". libmosquitto rejects a packet of the broker's: a refusal under message_size_limit, or a message with "
                    + "an invalid MQTT 5 property that an old Mosquitto passes on. See \"A broken connection\" in broker.md"
                : ""
        }
        let isCutOff = status == MOSQ_ERR_CONN_LOST.rawValue || status == MOSQ_ERR_ERRNO.rawValue && code == ECONNRESET
        guard isCutOff || isMalformed else { return "" }
        let mayBeOlder = !settings.holdsRooms && settings.version == .five
        return (tls == nil ? ". If that port speaks TLS, use mqtts://" : "")
            + (mayBeOlder ? ". If it lacks MQTT 5, set \(settings.section).protocol to 3.1.1" : "")
    }

    private static func handle(_ context: UnsafeMutableRawPointer?) -> MQTTHandle? {
        context.map { Unmanaged<MQTTHandle>.fromOpaque($0).takeUnretainedValue() }
    }

    private func installCallbacks() {
        mosquitto_log_callback_set(client) { _, context, _, line in
            guard let line, case let text = String(cString: line), text.begins(with: "OpenSSL Error"),
                let handle = MQTTHandle.handle(context)
            else { return }
            handle.tlsComplaint = handle.tlsComplaint ?? text.fields(separatedBy: ":").last
            handle.certificateFault = handle.session.flatMap(TLSContext.verificationFailure)
        }
        mosquitto_connect_v5_callback_set(client) { _, context, reason, flags, properties in
            MQTTHandle.handle(context)?.isOpening = false
            var terms = MQTTProperties.terms(inConnack: properties)
            terms.isSessionResumed = flags & 1 != 0
            MQTTHandle.handle(context)?.events.append(
                reason == 0 ? .accepted(terms) : .refused(reasonCode: Int(reason)))
        }
        mosquitto_subscribe_callback_set(client) { _, context, id, count, granted in
            guard count > 0, let granted else { return }
            MQTTHandle.handle(context)?.events.append(.subscribed(id: Int(id), reasonCode: Int(granted.pointee)))
        }
        mosquitto_unsubscribe_callback_set(client) { _, context, id in
            MQTTHandle.handle(context)?.events.append(.unsubscribed(id: Int(id)))
        }
        mosquitto_disconnect_v5_callback_set(client) { _, context, reason, _ in
            MQTTHandle.handle(context)?.partingCode = Int(reason)
        }
        mosquitto_publish_v5_callback_set(client) { _, context, id, reason, _ in
            MQTTHandle.handle(context)?.events.append(.acknowledged(id: Int(id), reasonCode: Int(reason)))
        }
        mosquitto_message_v5_callback_set(client) { _, context, raw, properties in
            guard let raw = raw?.pointee, let handle = MQTTHandle.handle(context) else { return }
            let payload = UnsafeRawBufferPointer(
                start: raw.payload, count: min(Int(raw.payloadlen), handle.payloadLimit + 1))
            var content = Publication(String(cString: raw.topic), Bytes(payload), retained: raw.retain)
            content.qos = Int(raw.qos)
            var message = MQTTMessage(content, id: Int(raw.mid), subscription: nil)
            MQTTProperties.read(properties, into: &message)
            handle.events.append(.message(message))
        }
    }

    /// While it has a log callback, the library formats a line for every packet.
    func stopLogging() { mosquitto_log_callback_set(client, nil) }
}
