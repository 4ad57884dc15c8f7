import Net

package struct AdminSettings: Equatable, Sendable {
    package var listener: ListenerSettings

    package init(listener: ListenerSettings) { self.listener = listener }
}
