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
    /// Whatever anyone may send is written to every viewer.
    private static let mostBytesOfGuest = 1024

    private let call: Call
    private let pass: Pass
    private var response = HTTPResponse.json(["ok": true])
    /// How long the broker keeps a position. A tracker's must not outlast its sender for good.
    private var positionLifetime: Seconds?
    /// Of a batch.
    private var recordCount = 1
    private var awaited = 0
    private var failures: [Refusal] = []

    init(_ call: Call, _ pass: Pass) {
        self.call = call
        self.pass = pass
    }

    private var settings: WebModule { call.door.settings }

    func post(_ kind: Signal.Kind, as named: UserID?) throws(WebError) {
        if case .guest = pass.holder, call.request.body.count > Self.mostBytesOfGuest {
            throw WebError(413, "without a token, a body may have \(Self.mostBytesOfGuest) bytes")
        }
        let document = try refusable { () throws(Refusal) in
            try JSONValue(devicePayload: call.request.body, limits: settings.limits)
        }
        // Whatever comes for a like is one like.
        let records = kind == .like ? [document] : document.batch ?? [document]
        let signals = records.map { record in
            Result { () throws(Refusal) in try SignalPayload.read(record, as: kind, user: named ?? pass.user) }
        }
        recordCount = signals.count
        try send(signals)
    }

    func track() throws(WebError) {
        let report = try refusable { () throws(Refusal) in
            try TrackerReport(call.request, from: pass.user, limits: settings.limits)
        }
        var signals = report.fixes
        let maySend = call.hub.rules.policy(of: WebModule.id, in: .room(pass.room)).send
        if let user = report.user, let timeout = settings.rooms[pass.room]?.timeout, maySend.contains(.presence) {
            var presence = Signal(.presence(online: true), user: user)
            presence.ttl = JSONNumber(timeout)
            signals.insert(.success(presence), at: 0)
            positionLifetime = timeout + call.hub.rules.audience(of: pass.room).grace + 1
        }
        response = report.answer
        try send(signals)
    }

    func sanction(_ user: UserID) throws(WebError) {
        let request = call.request
        let sanction = try refusable { () throws(Refusal) -> Sanction? in
            guard request.method == "PUT" else { return nil }
            var document = try JSONValue(payload: request.body, limits: settings.limits)
            if var fields = document.object, fields["state"] == nil {
                fields["state"] = "ban".json
                document = fields.json
            }
            return try Sanction(document) ?? Sanction(.ban)
        }
        if let until = sanction?.until, until <= call.hub.scheduler.wall {
            throw WebError(400, "its 'until', \(until), is over")
        }
        call.hub.visit(.room(pass.room), as: WebModule.id) { room in
            dispatch { delivery throws(Refusal) in
                try room.impose(sanction, on: user, delivery)
            }
        }
        answerIfDone()
    }

    private func send(_ signals: [Result<Signal, Refusal>]) throws(WebError) {
        guard signals.count <= Self.mostRecords else {
            throw WebError(413, "a request may have \(Self.mostRecords) records")
        }
        call.charge(max(signals.count - 1, 0))
        call.whenLoaded([.place(.room(pass.room))], for: pass) { [self] in
            call.hub.visit(.room(pass.room), as: WebModule.id) { room in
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
        signal.enter(by: WebModule.id)
        if case .user(_, let name?) = pass.holder { signal.name = name }
        // The position of someone with a stream here goes with that, as a socket's does.
        let isOfSocket = signal.position != nil && pass.holder != .backend && room.isAttended(by: signal.user)
        if signal.kind == .like || signal.kind == .reaction || isOfSocket {
            try room.send(signal, delivery)
        } else {
            try room.report(signal, lasting: signal.kind == .location ? positionLifetime : nil, delivery)
        }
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
