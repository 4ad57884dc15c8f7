import Rooms
import Time

/// Has positions judged against the zones while this gateway leads.
package final class ZoneKeeper {
    /// A gateway that leads this soon after it was without the broker has followed no other since.
    private static let comeback: Seconds = 5

    private unowned let hub: Hub
    private var settings: ZoneSettings
    private weak var task: ZoneTask?
    private var hasBeenReady = false
    private var lastWithoutBroker = -Seconds.infinity

    /// `gate` is open while the broker has room for bulk work.
    package init(_ settings: ZoneSettings, hub: Hub, gate: Gate) {
        self.settings = settings
        self.hub = hub
        hub.onceReady { [weak self] in self?.hasBeenReady = true }
        // Even without zones, for the visits that an earlier configuration left.
        hub.whileLeading { [unowned self] in
            let isBack = self.hub.scheduler.now < lastWithoutBroker + Self.comeback
            let started = ZoneTask(self.settings, hub: self.hub, gate: gate, brokerMayHaveForgotten: isBack)
            task = started
            return started
        }
    }

    package func apply(_ settings: ZoneSettings) {
        self.settings = settings
        if hub.standing == .leading { task?.apply(settings) }
    }

    /// Call it four times a second.
    package func tick() {
        if hasBeenReady, hub.standing == .unready { lastWithoutBroker = hub.scheduler.now }
    }
}
