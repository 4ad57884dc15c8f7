import Formats
import JSON
import Signals
import Text
import Time

/// One stay in a hosted room, over one Socket Ingest connection.
package struct RelaySession {
    package enum Action: Equatable {
        case send(JSONObject)
        /// To be answered with `joinAnswered`.
        case join(Signal)
        case leave(UserID)
        case publish(Signal)
        /// Something from the hosted room was of no use.
        case refuse(String)
        /// A signal was not sent to the hosted room, for being over the rate.
        case shed
        /// Positions wait for the rate: call `woke` after this long.
        case wake(after: Seconds)
        case ping
        case end(RelayFailure)
    }

    /// Goes with all that a relay publishes as the socket to except, so that no leader sends it back, and it begins
    /// every relay's participant id, so that none mistakes another for a user while leadership changes hands.
    package static let mark = "gangway-relay"
    package static let participantLimit = 10_000
    package static let waitingLimit = 10_000
    package static let holdLimit = 64

    package static let opening: [JSONObject] = [
        ["event": "start"],
        ["event": "subscribe", "topic": VideoSDKFormat.reactionTopic],
        ["event": "subscribe", "topic": VideoSDKFormat.locationTopic],
    ]
    package static let closing: JSONObject = ["event": "stop"]

    private let settings: RelaySettings
    private var participants: [UserID: HostedParticipant] = [:]
    private var waiting = WaitingPositions()
    /// One a kind, so that a storm of likes leaves room for reactions and positions.
    private var allowances: [Signal.Kind: RateLimit] = [:]

    package init(_ settings: RelaySettings) { self.settings = settings }

    package mutating func received(_ text: Bytes, at now: Seconds) -> [Action] {
        do throws(Refusal) {
            switch IngestFrame(text, maxDepth: settings.limits.jsonDepth) {
            case nil: throw Refusal("a frame is malformed")
            case .other: return []
            case .ended(let reason): return [.end(RelayFailure("the meeting ended", quoting: reason))]
            case .error(let words): throw Refusal(RelayFailure("the service reports an error", quoting: words).reason)
            case .left(let id): return UserID(id).map { part(with: $0) } ?? []
            case .joined(let id, let name):
                guard !isRelay(id: id, name: name) else { return [] }
                try settings.limits.check(size: text.count, of: "a frame")
                guard let user = UserID(id) else { throw Refusal(UserID.rule) }
                return try meet(user, name: name)
            case .message(let message):
                guard !isRelay(id: message.senderID, name: message.senderName) else { return [] }
                try settings.limits.check(size: text.count, of: "a frame")
                return try received(message, at: now)
            }
        } catch {
            return [.refuse(error.description)]
        }
    }

    /// The hub's answer to `join`. Signals cross without a membership too, and the next one asks again.
    package mutating func joinAnswered(_ user: UserID, isAdmitted: Bool) -> [Action] {
        guard var participant = participants[user] else { return [] }
        let actions = participant.held.map(Action.publish)
        participant.joining = isAdmitted ? .admitted : .none
        participant.held = []
        participants[user] = participant
        return participant.hasLeft ? actions + part(with: user) : actions
    }

    /// A signal of the gateway's room, as the hub tells it.
    package mutating func heard(_ signal: Signal, except: String?, at now: Seconds) -> [Action] {
        let isMarked = except == Self.mark
        if signal.kind == .location {
            // A position that a gateway restores to the broker has lost its mark.
            let last = participants[signal.user]?.location
            if signal.door == .videosdk, last?.saysTheSame(as: signal) == true { return [] }
            if !isMarked || last == nil {
                participants[signal.user]?.location = isMarked && signal.position != nil ? signal : nil
            }
        }
        guard !isMarked, let message = VideoSDKFormat.message(for: signal, likes: settings.likes) else { return [] }
        let frame: JSONObject = ["event": "message", "topic": message.topic, "data": message.message]
        guard signal.kind == .location else { return [admits(signal.kind, at: now) ? .send(frame) : .shed] }
        let isFirst = waiting.isEmpty
        guard waiting.add(frame, of: signal.user) else { return [.shed] }
        return isFirst ? woke(at: now) : []
    }

    /// Sends the waiting positions that the rate allows.
    package mutating func woke(at now: Seconds) -> [Action] {
        var actions: [Action] = []
        while !waiting.isEmpty, admits(.location, at: now), let frame = waiting.next() { actions.append(.send(frame)) }
        return waiting.isEmpty ? actions : actions + [.wake(after: 1 / Double(settings.rate))]
    }

    /// To be asked once every ping interval.
    package func checked(afterSilence silence: Seconds) -> Action {
        silence < 2 * settings.pingInterval ? .ping : .end(RelayFailure("the socket does not answer pings"))
    }

    private mutating func received(_ message: PubSubMessage, at now: Seconds) throws(Refusal) -> [Action] {
        guard let id = message.senderID else { throw Refusal("a message has no senderId") }
        guard let user = UserID(id) else { throw Refusal(UserID.rule) }
        guard let signal = try VideoSDKFormat.signal(from: message, user: user, likes: settings.likes) else {
            return []
        }
        let joining = try meet(user, name: message.senderName)
        guard participants[user]?.rate.admits(at: now) == true else {
            return joining + [.refuse("a participant sends more than limits.messages_per_second")]
        }
        if participants[user]?.joining != .admitted, participants[user]?.hold(signal) != true {
            throw Refusal("\(Self.holdLimit) signals of a participant wait for their admission already")
        }
        if signal.kind == .location { participants[user]?.location = signal }
        return participants[user]?.joining == .admitted ? [.publish(signal)] : joining
    }

    private mutating func meet(_ user: UserID, name: String?) throws(Refusal) -> [Action] {
        guard participants[user] != nil || participants.count < Self.participantLimit else {
            throw Refusal("there are \(Self.participantLimit) participants already")
        }
        var participant =
            participants[user] ?? HostedParticipant(rate: RateLimit(perSecond: settings.limits.messagesPerSecond))
        defer { participants[user] = participant }
        participant.hasLeft = false
        guard participant.joining == .none else { return [] }
        participant.joining = .asked
        return [.join(Signal(.presence(online: true), user: user, name: name, door: .videosdk))]
    }

    private mutating func part(with user: UserID) -> [Action] {
        guard let participant = participants[user] else { return [] }
        guard participant.held.isEmpty else {
            participants[user]?.hasLeft = true
            return []
        }
        participants[user] = nil
        return [.leave(user)]
    }

    private mutating func admits(_ kind: Signal.Kind, at now: Seconds) -> Bool {
        allowances[kind, default: RateLimit(perSecond: settings.rate)].admits(at: now)
    }

    /// The name counts too, in case the service gives us another id than the one we asked for.
    private func isRelay(id: String?, name: String?) -> Bool {
        id?.begins(with: Self.mark) == true || name?.isExactly(settings.name) == true
    }
}
