import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// Sends what one request brings, and answers it once the broker has all of that.
final class Sender {
    /// A batch of fixes may have more.
    private static let mostRecords = 1000
    /// So few wait for the broker at a time that none runs out of patience.
    private static let mostAwaited = 500

    private let call: Call
    private let credentials: Credentials
    private var response = HTTPResponse.json(["ok": true])
    /// How long the broker keeps a position. A tracker's must not outlast its sender for good.
    private var positionLifetime: Seconds?
    /// Of a batch.
    private var recordCount = 1
    private var awaited = 0
    private var unsent: ArraySlice<Result<Signal, Refusal>> = []
    private var failures: [Refusal] = []

    init(_ call: Call, _ credentials: Credentials) {
        self.call = call
        self.credentials = credentials
    }

    private var settings: WebModule { call.door.settings }

    func post(_ kind: Signal.Kind, as named: UserID?) throws(WebError) {
        let document = try refusable { () throws(Refusal) in
            if credentials.guest != nil { try settings.limits.check(guestSize: call.request.body.count) }
            let body = call.request.body
            return try kind == .location
                ? JSONValue(fixes: body, limits: settings.limits)
                : JSONValue(devicePayload: body, limits: settings.limits)
        }
        // Whatever comes for a like is one like.
        let records = kind == .like ? [document] : document.batch ?? [document]
        let signals = records.map { record in
            Result { () throws(Refusal) in try SignalPayload.read(record, as: kind, user: named ?? credentials.user) }
        }
        guard kind == .location || signals.count <= Self.mostRecords else {
            throw WebError(413, "a request may have \(Self.mostRecords) records")
        }
        recordCount = signals.count
        send(kind == .location ? inOrderOfTime(signals) : signals)
    }

    func track() throws(WebError) {
        let report = try refusable { () throws(Refusal) in
            try TrackerReport(call.request, from: credentials.user, limits: settings.limits)
        }
        var signals = inOrderOfTime(report.fixes)
        let policy = call.hub.rules.policy(of: WebModule.id, in: .room(credentials.room))
        let maySend = policy.narrowed(by: credentials.allowance).send
        if let user = report.user, let timeout = settings.rooms[credentials.room]?.timeout, maySend.contains(.presence)
        {
            var presence = Signal(.presence(online: true), user: user)
            presence.ttl = JSONNumber(timeout)
            signals.insert(.success(presence), at: 0)
            let audience = call.hub.rules.audience(of: credentials.room)
            positionLifetime = audience.location.keeps ? nil : timeout + audience.grace + 1
        }
        response = report.answer
        send(signals)
    }

    private func inOrderOfTime(_ fixes: [Result<Signal, Refusal>]) -> [Result<Signal, Refusal>] {
        fixes.count > 1 ? fixes.inOrderOfTime(now: call.hub.scheduler.wall) { try? $0.get().time } : fixes
    }

    private func send(_ signals: [Result<Signal, Refusal>]) {
        call.charge(max(signals.count - 1, 0))
        unsent = signals[...]
        call.whenLoaded([.place(.room(credentials.room))], for: credentials, do: sendNextSlice)
    }

    private func sendNextSlice() {
        let slice = unsent.prefix(Self.mostAwaited)
        unsent.removeFirst(slice.count)
        call.hub.visit(.room(credentials.room), as: WebModule.id, allowing: credentials.allowance) { room in
            for signal in slice {
                dispatch { delivery throws(Refusal) in try send(signal.get(), through: room, delivery) }
            }
        }
        answerIfDone()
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
        // Its sender is about to be told to send it all again, and the rest would make the first of them late.
        if !unsent.isEmpty, !failures.contains(where: { $0.cause == .unavailable }) {
            return call.door.slicedWork.later(sendNextSlice)
        }
        guard let first = failures.first(where: { $0.cause == .unavailable }) ?? failures.first else {
            return call.answer(response)
        }
        let whole = Refusal(
            "\(failures.count) of its \(recordCount) signals were not sent: \(first)", cause: first.cause)
        call.refuse(WebError(failures.count >= recordCount ? first : whole))
    }
}
