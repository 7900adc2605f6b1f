package io.weir.spi;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Who may see the ids of transfers, which can be a client's own text. */
public enum TransferIds {
  /**
   * Whatever the operator sends them to, and an endpoint's clients that are local or have its
   * token.
   */
  TRUSTED,
  /** Any client that the endpoint serves. */
  ALL,
  /** Nobody. The host takes them out of every snapshot, so an exporter need do nothing. */
  NONE;

  /** Declared by the core. An exporter that serves clients reads it too. */
  public static final Setting<TransferIds> SETTING =
      Setting.of(
          "transfer.ids",
          "trusted, all or none",
          "trusted",
          "Who sees the ids of transfers: trusted, all or none. A trusted client is"
              + " local and not forwarded, or has the token. With none, no exporter gets them.",
          TransferIds::parse);

  // vLLM's notification is its request's id, a random part that its logs and spans leave out, and a
  // number. The look behind is slow, so it comes only where the random part lies ahead.
  private static final Pattern AFTER_REQUEST =
      Pattern.compile("(?=-[0-9a-f]{8}:)(?<=-.{1,99})-[0-9a-f]{8}:\\d+$|:\\d+$");

  /**
   * Returns the request's id as the engine spells it, if a tapped transfer's id has vLLM's form.
   */
  public static Optional<String> requestOf(String id) {
    Matcher suffix = AFTER_REQUEST.matcher(id);
    return suffix.find() ? Optional.of(id.substring(0, suffix.start())) : Optional.empty();
  }

  private static TransferIds parse(String text) {
    for (TransferIds choice : values()) {
      if (choice.name().equals(text.toUpperCase(Locale.ROOT))) {
        return choice;
      }
    }
    throw new IllegalArgumentException("it is none of them");
  }
}
