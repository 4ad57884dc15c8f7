import Rooms

/// Has positions judged against the zones while this gateway leads.
package final class ZoneTasks {
    private unowned let hub: Hub
    private var settings: ZoneSettings
    private weak var task: ZoneTask?

    package init(_ settings: ZoneSettings, hub: Hub) {
        self.settings = settings
        self.hub = hub
        hub.visits.observe { [weak self] in
            if $0.isForeign { self?.task?.visitChanged($0.key, isByPerson: $0.message?.writer == .person) }
        }
        // Even without zones, for the visits that an earlier configuration left.
        hub.whileLeading { [unowned self] in
            let started = ZoneTask(self.settings, hub: self.hub)
            task = started
            return started
        }
    }

    package func apply(_ settings: ZoneSettings) {
        self.settings = settings
        if hub.standing == .leading { task?.apply(settings) }
    }
}
