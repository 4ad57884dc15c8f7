import JSON

/// What the gateways on one root must have in common. Each says it in its heartbeat.
package struct RootIdentity: Equatable {
    /// Raise it with any change that would make gateways misread each other.
    package static let protocolNumber = 1

    /// Nil for a gateway without Pusher, which can run beside any app's.
    package var appID: String?

    package init(appID: String?) { self.appID = appID }

    /// Nil if that run belongs with this gateway, or if the payload is no gateway's heartbeat at all.
    func conflict(with heartbeat: JSONValue?, of run: RunID) -> RootConflict? {
        guard let heartbeat, heartbeat["run"]?.string == run.description else { return nil }
        let number = heartbeat["protocol"]?.number?.integer
        guard number == Self.protocolNumber else { return .otherProtocol(run, number) }
        guard let theirs = heartbeat["app_id"]?.string, isAnotherApp(theirs) else { return nil }
        return .otherApp(run, theirs)
    }

    /// Nil if the root has no app on record, or has this gateway's.
    package func conflict(withRecord recorded: String?) -> RootConflict? {
        guard let recorded, isAnotherApp(recorded) else { return nil }
        return .recordedApp(recorded)
    }

    private func isAnotherApp(_ id: String) -> Bool { appID != nil && appID != id }
}

/// Why a gateway does not belong on its root.
package enum RootConflict: Equatable {
    /// A live gateway has this protocol number, or none.
    case otherProtocol(RunID, Int?)
    /// A live gateway serves the app with this id.
    case otherApp(RunID, String)
    /// The root has the app with this id on record.
    case recordedApp(String)

    var run: RunID? {
        switch self {
        case .otherProtocol(let run, _), .otherApp(let run, _): run
        case .recordedApp: nil
        }
    }
}
