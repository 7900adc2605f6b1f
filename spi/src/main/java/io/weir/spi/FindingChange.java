package io.weir.spi;

import org.jspecify.annotations.Nullable;

/**
 * The beginning or the end of a finding. The two have the same kind and culprit.
 *
 * @param finding as it first stood when it began, or as it last stood when it ended
 * @param epochNanos when the host noticed the change, in nanoseconds of Unix time
 * @param remaining for an end that is no all-clear, the gravest kind that the culprit still has
 */
public record FindingChange(
    Finding finding, boolean began, long epochNanos, Finding.@Nullable Kind remaining) {
  /** Makes a beginning, or the end of its culprit's last finding. */
  public FindingChange(Finding finding, boolean began, long epochNanos) {
    this(finding, began, epochNanos, null);
  }

  /** Returns {@code began} or {@code ended}. */
  public String state() {
    return began ? "began" : "ended";
  }

  /** Returns the change in printable sentences, for a log or a chat. */
  public String message() {
    String title = finding.kind().title();
    String end =
        remaining == null ? " has ended." : " has ended, but " + remaining.title() + " stands.";
    return began
        ? title + ": " + finding.message()
        : "The finding " + title + " about " + Text.printable(finding.culprit()) + end;
  }
}
