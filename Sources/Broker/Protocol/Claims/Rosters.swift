import Containers
import Rooms
import Signals
import Text
import Time

/// The claims that count. A user is a member while at least one does.
final class Rosters {
    enum Change {
        case joined, left
        /// A claim that came without its properties no longer counts. Its gateway's positions came without them too.
        case strippedClaimEnded
    }

    /// The name of what stands in for a claim of ours that is not heard yet, as between two runs, so that nobody who is
    /// attached here is seen to leave.
    private static let standIn = ExactText("")

    /// For rooms only, since nothing else has positions.
    var onChange: (RoomUser, Change) -> Void = { _, _ in }
    private let graces: Graces
    private let quotas: Quotas
    private let decisions: Decisions
    /// Oldest first. The oldest claim's name and info stand for the member.
    private var claims = ShardedDictionary<Subject, [Claim]>()

    init(graces: Graces, quotas: Quotas, decisions: Decisions) {
        self.graces = graces
        self.quotas = quotas
        self.decisions = decisions
    }

    func isMember(_ key: RoomUser) -> Bool { claims[.member(.room(key.room), key.user)] != nil }

    /// Whether the user would be a member without this gateway.
    func isPresent(_ subject: Subject, apartFrom run: RunID) -> Bool {
        claims[subject]?.contains { $0.claimant != .run(run) && $0.name != Self.standIn } ?? false
    }

    /// Also for a claim that counts already. `hasChanged` says whether its content has.
    func add(_ claim: Claim, hasChanged: Bool) {
        guard case .member(let place, _) = claim.subject else { return }
        guard let index = claims[claim.subject].map({ $0.firstIndex(of: claim) }) else {
            claims[claim.subject] = [claim]
            quotas.occupants.add(place)
            announce(claim)
            return report(.joined, of: claim)
        }
        if index == nil { claims[claim.subject]?.append(claim) }
        if index == 0 && hasChanged { announce(claim) }
        if index == nil, !graces.isEmpty, let key = claim.subject.roomUser { endGrace(of: key) }
    }

    /// A grace that is on record.
    func addInGrace(_ grace: GraceRecord.Value, of key: RoomUser) {
        let isKnown = graces.contains(key)
        // Whoever wrote it did not know that the user is back.
        guard isKnown || !isMember(key) else { return graces.erase(key) }
        guard graces.keep(grace, of: key), !isKnown else { return }
        let subject = Subject.member(.room(key.room), key.user)
        add(Claim(Self.standIn, about: subject, by: .grace, content: .presence(grace.presence)), hasChanged: true)
    }

    func endGrace(of key: RoomUser, attachedHere: Bool = false) {
        guard let oldest = claims[.member(.room(key.room), key.user)]?.first, oldest.claimant == .grace else { return }
        graces.end(for: key)
        remove(oldest, attachedHere: attachedHere, .goodbye)
    }

    /// If this was the last claim of a user who is `attachedHere` or has a grace, a stand-in takes its place.
    func remove(_ claim: Claim, attachedHere: Bool, _ departure: Departure) {
        let subject = claim.subject
        guard case .member(let place, let user) = subject, let index = claims[subject]?.firstIndex(of: claim) else {
            return
        }
        if claim.isStripped { report(.strippedClaimEnded, of: claim) }
        claims[subject]?.remove(at: index)
        if let oldest = claims[subject]?.first {
            if index == 0, oldest.presence !== claim.presence { announce(oldest) }
        } else if attachedHere {
            claims[subject] = [Claim(Self.standIn, about: subject, by: .device, content: claim.content)]
        } else if departure == .lost, let key = subject.roomUser, let presence = claim.presence,
            graces.begin(for: key, as: presence)
        {
            claims[subject] = [Claim(Self.standIn, about: subject, by: .grace, content: claim.content)]
        } else {
            claims[subject] = nil
            quotas.occupants.remove(place)
            let grace = claim.claimant == .grace ? place.room.map(graces.length) : nil
            decisions.announce(.absent(user, place, since: grace ?? 0))
            report(.left, of: claim)
        }
    }

    func removeStandIn(for subject: Subject, _ departure: Departure) {
        guard let oldest = claims[subject]?.first, oldest.name == Self.standIn, oldest.claimant != .grace else {
            return
        }
        remove(oldest, attachedHere: false, departure)
    }

    private func announce(_ claim: Claim) {
        guard case .member(let place, _) = claim.subject, let presence = claim.presence else { return }
        decisions.announce(.present(presence, place))
    }

    private func report(_ change: Change, of claim: Claim) {
        if let key = claim.subject.roomUser { onChange(key, change) }
    }
}
