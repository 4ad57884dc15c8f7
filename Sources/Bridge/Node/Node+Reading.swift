import Formats
import MQTT
import Signals
import Text

extension Node {
    /// Hands a message to the part that its topic concerns.
    func read(_ message: Publication, isReplay: Bool) throws(Refusal) {
        switch try context.topics.meaning(of: message.topic) {
        case .signal(let kind, let room, let user): try readSignal(message, kind, room, user, isReplay: isReplay)
        case .claim(let place, let user?, let run?):
            try claims.heardGateway(message, about: .member(place, user), run: run)
        case .claim(let place, let user, _):
            try claims.heardDevice(message, place: place, user: user, isReplay: isReplay)
        case .tally(let address, let run): try claims.heardGateway(message, about: .tally(address), run: run)
        case .doorEvent(let address, let name):
            guard isNews(message, isReplay: isReplay) else { return }
            try limits(for: message).check(size: message.payload.count)
            let event = DoorEvent(
                address: address, name: name, payload: message.payload, except: message.exceptedSocket,
                user: message.user)
            context.announce(.doorEvent(event))
        case .record(let address, let path):
            // A record may hold a whole payload and what the door notes about it.
            try context.settings.appLimits.withEnvelope.check(size: message.payload.count)
            context.announce(
                .record(DoorRecord(address: address, path: path, payload: message.payload, lifetime: message.expiry)))
        case .heartbeat(let run):
            pulse.heard(message, of: run, isReplay: isReplay)
            reviewLeadership()
        case .fence(let run): if run == context.runs.own { fenceReturned(message) }
        case .status: if isLeader && message.payload != Bytes("online") { context.act(.assertStatus) }
        case .report: break
        }
    }

    private func readSignal(
        _ message: Publication, _ kind: Signal.Kind, _ room: RoomName, _ user: UserID?, isReplay: Bool
    ) throws(Refusal) {
        guard kind == .location || isNews(message, isReplay: isReplay) else { return }
        let signal = try SignalPayload.read(message.payload, as: kind, user: user, limits: limits(for: message))
        if kind == .location {
            // A deletion, a replay and an app's renewal are state, and may rightly come twice.
            guard isReplay || message.run != nil || !recentEvents.isRepeat(signal, in: room, at: context.now) else {
                return
            }
            try positions.heard(signal, in: room, message, isReplay: isReplay)
        } else if !recentEvents.isRepeat(signal, in: room, at: context.now) {
            context.announce(.signal(signal, room: room, except: message.exceptedSocket))
        }
    }

    /// An event that someone retained happened once, and clearing it is no event.
    private func isNews(_ message: Publication, isReplay: Bool) -> Bool {
        !isReplay && !(message.isRetained && message.payload.isEmpty)
    }

    private func limits(for message: Publication) -> AppLimits {
        message.run == nil ? context.settings.appLimits : context.settings.appLimits.withEnvelope
    }
}
