// Bokeh 3.10 can note a plot's new size without laying the plot out for it, and then paints it cropped for good.
const { PlotView } = Bokeh.require("models/plots/plot_canvas")

function refit(view) {
  const { width, height } = view.el.getBoundingClientRect(), laidOut = view.layout?.bbox
  const isStale = laidOut && height > 0 && Math.abs(width - laidOut.width) + Math.abs(height - laidOut.height) > 2
  const attempt = `${width} ${height} ${laidOut?.width} ${laidOut?.height}` // one that did not help is not repeated
  if (isStale && attempt !== view.lastRefit) view.compute_layout()
  view.lastRefit = attempt
}

for (const name of ["after_resize", "after_layout"]) {
  const usual = PlotView.prototype[name]
  PlotView.prototype[name] = function () {
    usual.call(this)
    requestAnimationFrame(() => refit(this))
  }
}
for (const view of Bokeh.index.all_views()) if (view instanceof PlotView) refit(view)

// It also throws if a line under the pointer is painted just after losing points, while its glyph still has them.
const { CDSView } = Bokeh.require("models/sources/cds_view")
const convert = CDSView.prototype.convert_indices_from_subset
CDSView.prototype.convert_indices_from_subset = function (indices) {
  return convert.call(this, indices.filter((index) => index < this.indices_map.size_subset))
}
