/// An object that is equal only to itself, so that a table can hold it by one pointer.
package protocol HashableByIdentity: AnyObject, Hashable {}

extension HashableByIdentity {
    package static func == (left: Self, right: Self) -> Bool { left === right }

    package func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }
}
