/** A starter for Spring Boot 3.5 and 4. */
@NullMarked
package io.weir.engine.spring;

import org.jspecify.annotations.NullMarked;
