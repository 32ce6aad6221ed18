// In a pipeline that is larger than the window, the chosen schedule may be far from the start.
document.querySelector(".box[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
