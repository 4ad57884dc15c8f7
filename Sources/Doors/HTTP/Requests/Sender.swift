import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// Sends what one request brings, and answers it once the broker has all of that.
final class Sender {
    private static let mostRecords = 1000

    private let call: Call
    private let credentials: Credentials
    private var response = HTTPResponse.json(["ok": true])
    /// How long the broker keeps a position. A tracker's must not outlast its sender for good.
    private var positionLifetime: Seconds?
    /// Of a batch.
    private var recordCount = 1
    private var awaited = 0
    private var failures: [Refusal] = []

    init(_ call: Call, _ credentials: Credentials) {
        self.call = call
        self.credentials = credentials
    }

    private var settings: WebModule { call.door.settings }

    func post(_ kind: Signal.Kind, as named: UserID?) throws(WebError) {
        let document = try refusable { () throws(Refusal) in
            if credentials.guest != nil { try settings.limits.check(guestSize: call.request.body.count) }
            return try JSONValue(devicePayload: call.request.body, limits: settings.limits)
        }
        // Whatever comes for a like is one like.
        let records = kind == .like ? [document] : document.batch ?? [document]
        let signals = records.map { record in
            Result { () throws(Refusal) in try SignalPayload.read(record, as: kind, user: named ?? credentials.user) }
        }
        recordCount = signals.count
        try send(signals)
    }

    func track() throws(WebError) {
        let report = try refusable { () throws(Refusal) in
            try TrackerReport(call.request, from: credentials.user, limits: settings.limits)
        }
        var signals = report.fixes
        let policy = call.hub.rules.policy(of: WebModule.id, in: .room(credentials.room))
        let maySend = policy.narrowed(by: credentials.allowance).send
        if let user = report.user, let timeout = settings.rooms[credentials.room]?.timeout, maySend.contains(.presence)
        {
            var presence = Signal(.presence(online: true), user: user)
            presence.ttl = JSONNumber(timeout)
            signals.insert(.success(presence), at: 0)
            positionLifetime = timeout + call.hub.rules.audience(of: credentials.room).grace + 1
        }
        response = report.answer
        try send(signals)
    }

    private func send(_ signals: [Result<Signal, Refusal>]) throws(WebError) {
        guard signals.count <= Self.mostRecords else {
            throw WebError(413, "a request may have \(Self.mostRecords) records")
        }
        call.charge(max(signals.count - 1, 0))
        call.whenLoaded([.place(.room(credentials.room))], for: credentials) { [self] in
            call.hub.visit(.room(credentials.room), as: WebModule.id, allowing: credentials.allowance) { room in
                for signal in signals {
                    dispatch { delivery throws(Refusal) in
                        try send(signal.get(), through: room, delivery)
                    }
                }
            }
            answerIfDone()
        }
    }

    private func send(_ signal: Signal, through room: RoomHandle, _ delivery: Delivery) throws(Refusal) {
        var signal = signal
        credentials.sign(&signal)
        // The position of someone with a stream here goes with that, as a socket's does.
        let isOfSocket = signal.position != nil && !credentials.isBackend && room.isAttended(by: signal.user)
        if signal.kind == .like || signal.kind == .reaction || isOfSocket {
            try room.send(signal, from: credentials.isBackend ? nil : call.caller.address, delivery)
        } else {
            let lifetime = lifetime(of: signal.kind)
            try room.report(signal, lasting: lifetime, delivery)
            call.door.tokenReports.note(signal, in: credentials.room, by: credentials.token, lasting: lifetime)
        }
    }

    /// What a token has posted ends with it.
    private func lifetime(of kind: Signal.Kind) -> Seconds? {
        let ofToken = credentials.token.map { max($0.expiry - call.hub.scheduler.wall.seconds, 1) }
        return [ofToken, kind == .location ? positionLifetime : nil].compactMap(\.self).min()
    }

    private func dispatch(_ publish: (Delivery) throws(Refusal) -> Void) {
        do {
            try publish(
                .confirmed { [self] result in
                    awaited -= 1
                    if case .failure(let refusal) = result { failures.append(refusal) }
                    answerIfDone()
                })
            awaited += 1
        } catch {
            failures.append(error)
        }
    }

    /// A bad record costs only itself.
    private func answerIfDone() {
        guard awaited == 0 else { return }
        guard let first = failures.first(where: { $0.cause == .unavailable }) ?? failures.first else {
            return call.answer(response)
        }
        let whole = Refusal(
            "\(failures.count) of its \(recordCount) signals were not sent: \(first)", cause: first.cause)
        call.refuse(WebError(failures.count >= recordCount ? first : whole))
    }
}
