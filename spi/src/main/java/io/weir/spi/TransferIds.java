package io.weir.spi;

import java.util.Locale;

/** Who may see the ids of transfers, which can be a client's own text. */
public enum TransferIds {
  /**
   * Whatever the operator sends them to, and an endpoint's clients on loopback or with its token.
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
          "Who sees the ids of transfers: trusted, all or none. A trusted client is on"
              + " loopback or has the token. With none, no exporter gets them.",
          TransferIds::parse);

  private static TransferIds parse(String text) {
    for (TransferIds choice : values()) {
      if (choice.name().equals(text.toUpperCase(Locale.ROOT))) {
        return choice;
      }
    }
    throw new IllegalArgumentException("it is none of them");
  }
}
