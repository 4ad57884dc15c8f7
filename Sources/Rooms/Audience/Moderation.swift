import Signals

/// What bans and mutes keep from a room's listeners.
struct Moderation {
    /// The latest presence and position of each banned or muted user, kept so that they can be shown again when the
    /// sanction is lifted.
    var members: [UserID: SharedSignal] = [:]
    var positions: [UserID: SharedSignal] = [:]
    /// What each muted member is shown as, since a name is one more way to say something.
    var profiles: [UserID: SharedSignal] = [:]

    var isEmpty: Bool { members.isEmpty && positions.isEmpty && profiles.isEmpty }

    /// What the room may show of a member. Nil if they are banned.
    mutating func admit(_ member: SharedSignal, under sanction: Sanction?) -> SharedSignal? {
        let user = member.outline.user
        guard let sanction else {
            if !members.isEmpty { members[user] = nil }
            return member
        }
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
