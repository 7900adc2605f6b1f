package io.weir.page;

import java.nio.file.Path;
import java.util.List;

/** What a page shows. Any thread may call it. */
public interface PageSource {
  /**
   * Returns the present, with the ids that a trusted client, or any other, may see.
   *
   * @param isFirst whether the page has no rates yet, and would like the last ones
   */
  PageData now(boolean trusted, boolean isFirst);

  /** Returns the folders of the histories, if there are any. */
  default List<Path> histories() {
    return List.of();
  }

  /** Returns whether a trusted client may see the ids in those. */
  default boolean showsIds() {
    return true;
  }
}
