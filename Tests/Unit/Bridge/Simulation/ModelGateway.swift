import JSON
import MQTT
import Signals
import Testing
import Text
import Time

@testable import Bridge

/// A real node, with the model broker in place of its connections and a record of what its apps were told.
final class ModelGateway {
    private enum Request {
        case publish(Publication, Receipt?)
        case load(String?, [Publication])
        case openWill(Subject, Publication)
    }

    let node: Node
    var frozenUntil: Seconds = 0
    /// The last time that a fault hit this gateway alone.
    var troubledAt: Seconds = -100
    private(set) var seats: [(user: UserID, seat: Seat)] = []
    /// When the broker first had the claim of each seated user.
    private(set) var claimedAt: [UserID: Seconds] = [:]
    private(set) var roster: Set<UserID> = []
    private(set) var pins: [UserID: Position] = [:]
    private(set) var listener: ModelBroker.Listener?
    var onRemoval: (UserID) -> Void = { _ in }

    private let broker: ModelBroker
    private var requests = Wire<Request>()
    private var wills: [Subject: Publication] = [:]
    private var connectsAt: Seconds = 0

    init(broker: ModelBroker) {
        var settings = BridgeSettings()
        settings.wills = 2
        (self.broker, node) = (broker, Node(settings: settings))
    }

    var name: String { node.context.runs.own?.description ?? "offline" }
    var isFrozen: Bool { broker.now < frozenUntil }

    func join(_ user: UserID) throws {
        readClock()
        seats.append((user, try node.join(.room(.lobby), as: Signal(.presence(online: true), user: user))))
    }

    func leave(seat index: Int) {
        readClock()
        let (user, seat) = seats.remove(at: index)
        if !seats.contains(where: { $0.user == user }) { claimedAt[user] = nil }
        node.leave(seat)
    }

    func move(_ user: UserID, to latitude: Int) throws {
        readClock()
        var signal = Signal(.location(Position(lat: JSONNumber(latitude), lon: JSONNumber(0))), user: user)
        signal.time = node.context.wall
        guard node.isReady, try node.positions.shouldSend(signal, in: .lobby) else { return }
        node.positions.sending(signal, in: .lobby)
        node.context.act(.publish(node.context.topics.publication(of: signal, in: .lobby).by(node.context.runs.own)))
    }

    var allWills: [Publication] {
        guard let run = node.context.runs.own else { return [] }
        return [.deletion(of: node.context.topics.heartbeat(run))] + wills.values.sorted { $0.topic < $1.topic }
    }

    /// With a `willDelay`, the broker is slow to notice, as after a power cut.
    func disconnect(willDelay: Seconds = 0) {
        readClock()
        if broker.isUp { for will in allWills { broker.fire(will, after: willDelay) } }
        dropListener()
        (requests, wills) = (Wire(), [:])
        node.context.actions.removeAll { if case .restart = $0 { true } else { false } }
        node.runStopped()
        connectsAt = broker.now + Double(broker.random.number(1...8)) / 4
    }

    func loseListener() {
        dropListener()
        node.stoppedListening()
    }

    func tick() {
        guard !isFrozen else { return }
        readClock()
        // It cannot recover from a fault of its own while the broker is away.
        if !broker.isUp && broker.now < max(troubledAt, frozenUntil) + 8 { troubledAt = max(troubledAt, broker.now) }
        if broker.isUp && broker.now >= connectsAt {
            if node.context.runs.own == nil {
                node.runStarted(RunID(started: node.context.wall, salt: UInt16(broker.random.number(0...0xFFFF))))
            }
            if listener == nil {
                listener = ModelBroker.Listener()
                broker.listeners += [listener].compactMap { $0 }
                node.startedListening()
            }
        }
        node.tick()
    }

    /// Moves one message in each direction. False if there was none.
    func exchange() -> Bool {
        guard !isFrozen else { return false }
        readClock()
        act()
        let (request, message) = (requests.next(at: broker.now), listener?.incoming.next(at: broker.now))
        if let message { node.received(message) }
        if let request { serve(request) }
        return request != nil || message != nil
    }

    private func readClock() {
        (node.context.now, node.context.wall) = (
            broker.now, Timestamp(milliseconds: 1_000_000 + Int(broker.now * 1000))
        )
    }

    private func dropListener() {
        broker.listeners.removeAll { $0 === listener }
        listener = nil
    }

    private func serve(_ request: Request) {
        switch request {
        case .publish(let message, let receipt):
            broker.publish(message)
            if !message.payload.isEmpty, message.topic.begins(with: "live/lobby/presence/"),
                let user = seats.first(where: { message.topic.begins(with: "live/lobby/presence/\($0.user)/") })?.user
            {
                claimedAt[user] = claimedAt[user] ?? broker.now
            }
            if let receipt { node.acknowledged(receipt) }
        case .load(let filter, let fences):
            guard let listener else { return }
            if let filter { broker.replay(filter, to: listener) }
            fences.forEach(broker.publish)
        case .openWill(let subject, let will):
            guard broker.random.chance(0.95) else { return node.holdings.willClosed(for: subject) }
            wills[subject] = will
            node.holdings.willOpened(for: subject)
        }
    }

    private func act() {
        while !node.context.actions.isEmpty {
            switch node.context.actions.removeFirst() {
            case .publish(let message, let receipt): request(.publish(message, receipt))
            case .beat(let message, let receipt): request(.publish(message, receipt))
            case .load(let filter, let fences): request(.load(filter, fences))
            case .openWill(let subject, let will): request(.openWill(subject, will))
            case .closeWill(let subject): wills[subject] = nil
            case .renewListener: dropListener()
            case .restart:
                #expect(
                    broker.now < max(troubledAt, frozenUntil) + 20,
                    "seed \(broker.seed): a healthy run was declared dead")
                troubledAt = broker.now
                disconnect()
            case .announce(let event): tellApps(event)
            case .notice(let notice): broker.trace("\(name) notes \(notice)")
            case .claimHeard, .assertStatus, .relay, .subscribe, .unsubscribe: break
            }
        }
    }

    private func request(_ request: Request) {
        if node.context.runs.own != nil { requests.send(request, due: broker.arrival) }
    }

    private func tellApps(_ event: HubEvent) {
        if case .presence(let member, _) = event { broker.trace("\(name) tells apps \(member.user) \(member.body)") }
        switch event {
        case .presence(let member, _) where member.body == .presence(online: true):
            #expect(roster.insert(member.user).inserted, "\(member.user) joined twice")
        case .presence(let member, _):
            #expect(roster.remove(member.user) != nil, "\(member.user) left without having joined")
            pins[member.user] = nil
            onRemoval(member.user)
        case .signal(let signal, _, _):
            broker.trace("\(name) tells apps \(signal.user) is at \(signal.position?.lat.digits ?? "no place")")
            pins[signal.user] = signal.position
        case .doorEvent, .record, .tallyChanged, .leadership: break
        }
    }
}
