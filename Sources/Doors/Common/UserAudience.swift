import Net
import Signals

/// A socket of any protocol, as one of a group that is sent the same messages.
package protocol AudienceMember: AnyObject {
    associatedtype Group

    func enter(_ group: Group)
    func leave(_ group: Group)
}

extension WebSocket: AudienceMember {
    package func enter(_ group: Audience) { group.add(self) }
    package func leave(_ group: Audience) { group.remove(self) }
}

/// Sockets that are sent the same messages, and whose each is, since some messages skip a user or are for a few.
package struct UserAudience<Member: AudienceMember> {
    package let group: Member.Group
    private var byUser: [UserID: [Member]] = [:]

    package init(_ group: Member.Group) { self.group = group }

    package var hasUsers: Bool { !byUser.isEmpty }

    package func sockets(of user: UserID) -> [Member] { byUser[user] ?? [] }

    /// Adding a socket again changes nothing.
    package mutating func add(_ socket: Member, of user: UserID?) {
        if let user, !sockets(of: user).contains(where: { $0 === socket }) { byUser[user, default: []].append(socket) }
        socket.enter(group)
    }

    package mutating func remove(_ socket: Member, of user: UserID?) {
        socket.leave(group)
        guard let user else { return }
        byUser[user]?.removeAll { $0 === socket }
        if byUser[user]?.isEmpty == true { byUser[user] = nil }
    }
}
