/// One copy of a signal for all the tables that keep it. A signal is large, and every member has one.
package final class SharedSignal {
    package let signal: Signal

    package init(_ signal: Signal) { self.signal = signal }
}
