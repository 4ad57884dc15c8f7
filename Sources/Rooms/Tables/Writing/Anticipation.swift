import Time

/// Marks a change that every gateway has worked out from the same event, and shows ahead of the broker's copy.
///
/// It is held until that copy comes or the record would expire, because the leader may not have the door that it is for.
struct Anticipation {
    enum Author {
        /// It sends one change of a record at a time, so that a busy record makes few.
        case leader
        /// The gateway that sent the event. The leader steps in only if the copy does not come.
        case sender
    }

    /// How long the broker's copy may take.
    static let copyDelay: Seconds = 2

    let author: Author
    /// Until then, a copy that says something else is taken for that of an earlier change.
    let prevailsUntil: Seconds
}
