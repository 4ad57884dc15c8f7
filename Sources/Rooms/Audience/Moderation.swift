import Signals

/// A room's sanctions, and what they keep from its listeners.
final class Moderation {
    private(set) var sanctions: [UserID: Sanction] = [:]
    /// The latest of each user with a sanction. These come back when it is lifted.
    var members: [UserID: SharedSignal] = [:]
    var positions: [UserID: SharedSignal] = [:]
    /// What each muted user is shown as, since a name is one more way to say something.
    private var profiles: [UserID: SharedSignal] = [:]

    /// Nil lifts it. `member` is how the user is shown now, if they are here.
    func set(_ sanction: Sanction?, on user: UserID, shownAs member: SharedSignal?) {
        sanctions[user] = sanction
        profiles[user] = sanction == nil ? nil : member ?? profiles[user]
    }

    /// What the room may show of a member. Nil if they are banned.
    func admit(_ member: SharedSignal) -> SharedSignal? {
        let user = member.outline.user
        guard let sanction = sanctions[user] else { return member }
        members[user] = member
        guard sanction.state == .mute else { return nil }
        // A socket's user is named by their backend, and their door's other apps may rely on that name being there.
        if profiles[user] == nil, member.outline.door != nil { profiles[user] = member }
        let profile = profiles[user]?.signal
        var shown = member.outline
        shown.name = profile?.name
        shown.info = profile?.info
        shown.data = profile?.data
        return SharedSignal(shown)
    }
}
